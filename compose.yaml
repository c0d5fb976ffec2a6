# `docker compose up` opens the tutorial. Untested, like the Dockerfile.
services:
  tutorial:
    build: .
    init: true
    ports:
      - "127.0.0.1:8888:8888"
