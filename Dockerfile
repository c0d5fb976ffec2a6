# The tutorial in JupyterLab, by the set-up of the README. Untested: no engine has built this file.
FROM debian:12

RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /hone
COPY . .
RUN PIP_NO_CACHE_DIR=1 make python build/deps/tutorial/installed

# Jupyter prints a link with its token. compose.yaml publishes the port to this machine alone.
EXPOSE 8888
CMD ["make", "lab", "LAB_FLAGS=--ip=0.0.0.0 --no-browser --allow-root"]
