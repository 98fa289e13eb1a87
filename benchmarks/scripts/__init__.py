"""Programs that the benchmarks run as yardsticks. They import nothing of the product."""
