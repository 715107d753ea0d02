#!/bin/bash
# Runs before the workers start, in this folder, with the stage's environment active.
set -eu
python train.py
