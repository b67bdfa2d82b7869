// Slurm, through its command-line clients.
