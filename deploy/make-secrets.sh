#!/usr/bin/env bash
# Writes a token and a self-signed certificate into a new folder, for a trial.
set -euo pipefail

(($#)) || { echo "Usage: $0 FOLDER [HOST-NAME...]" >&2 && exit 2; }
folder=$1
names=DNS:localhost,IP:127.0.0.1
for name in "${@:2}"; do
  names+=,DNS:$name
done

# The folder keeps others out. The files are readable, because a container runs as another user.
mkdir -m 700 -- "$folder"
cd -- "$folder"
openssl rand -hex -out token 32
openssl req -x509 -days 365 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
  -subj /CN=headrace -addext "subjectAltName=$names" -keyout tls.key -out tls.crt
chmod 644 token tls.key tls.crt
