"""Stand-ins for nccl-tests, osu_bw and mpirun. They move no data: their figures follow from the state of the lab."""
