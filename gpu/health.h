// Notices, through NVML, what makes timings untrustworthy.
#pragma once

// Trouble bits for the worker's GPU at this moment. Without NVML nothing is noticed.
unsigned health_trouble(void);
