"""The deduction model as a training Task."""
