# shellcheck shell=bash
# Where jobs run: local, "sge --mem 2G", "slurm --mem 2G", or your own queue.pl or slurm.pl with its options.
export train_cmd=local
export decode_cmd=$train_cmd
