"""The machine that the model runs on: devices, cores, memory and precision."""
