#!/bin/sh
#SBATCH --cpus-per-task=2
# Tabulates a function, and stores the table compressed. See docs/walk-batch.md.
set -e
seq 2000000 | awk '{ print $1, $1 % 7, ($1 * $1) % 11 }' | gzip -9 >table.gz
echo "the table has $(gzip -cd table.gz | wc -l) rows"
