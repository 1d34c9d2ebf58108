# The space that both tuners search. Kernel Tuner reads the constraints as Python, so they and the
# derived names that they use must mean the same there: no division.
op: gemm
source: sgemm.cu
entry: sgemm
dtype: f32
layout: nn

params:
  THREADS_X: [8, 16, 32]
  THREADS_Y: [8, 16, 32]
  TM: [4, 8, 16]            # one thread sums TM x TN of D
  TN: [4, 8, 16]
  BK: [8, 16, 32]           # depth of one stage
  VECTOR: [1, 2, 4]         # floats in one load from global memory
  PAD: [0, 4]               # floats after each row of A in shared memory
  UNROLL: [2, 8, 16]        # of the loop over a stage's depth
  DOUBLE_BUFFER: [0, 1]     # 1: load the next stage while multiplying this one
  MIN_BLOCKS: [1, 2, 4]     # launch bounds: blocks that must fit on one SM
default:
  {THREADS_X: 16, THREADS_Y: 16, TM: 4, TN: 4, BK: 8, VECTOR: 1, PAD: 0, UNROLL: 8,
   DOUBLE_BUFFER: 0, MIN_BLOCKS: 1}
flags: {}

derived:
  THREADS: THREADS_X * THREADS_Y
  BM: THREADS_Y * TM
  BN: THREADS_X * TN

constraints:
  - THREADS <= 512
  - TM * TN <= 128
  - UNROLL <= BK
  - (BM * BK) % (THREADS * VECTOR) == 0
  - (BN * BK) % (THREADS * VECTOR) == 0
  - 4 * BK * (BM + PAD + BN) * (1 + DOUBLE_BUFFER) <= 49152    # static shared memory
  - MIN_BLOCKS * THREADS * (TM * TN + TM + TN + 16) <= 65536   # the sums fit in registers

requires:
  - m % BM == 0
  - n % BN == 0
  - k % BK == 0
  - max(m * n, m * k, n * k) < 2147483648

launch:
  grid: [n / BN, m / BM]
  block: [THREADS_X, THREADS_Y]
  args: [D, A, B, {i32: n}, {i32: k}]
