"""What tunectl must do inside a Python program: capture its Triton kernels, or replace them."""
