FROM python:3.14-slim

# requirements/cluster.txt adds Dask.
ARG REQUIREMENTS=requirements.txt
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

WORKDIR /build
COPY ${REQUIREMENTS} pins.txt
RUN pip install --no-deps --requirement pins.txt

COPY pyproject.toml ./
COPY app app
COPY engine engine
COPY weald weald
RUN pip install --no-deps . \
    && useradd --uid 10001 --create-home weald \
    && install --directory --owner weald --mode 700 /data

WORKDIR /home/weald
ENV NUMBA_CACHE_DIR=/opt/kernels WEALD_DATA_DIR=/data WEALD_HOST=0.0.0.0 WEALD_PORT=8000
# As root, so that the service cannot add to it: kernels for another kind of processor then go to the volume.
RUN weald compile
USER 10001

VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=90s \
    CMD python -c "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', os.environ['WEALD_PORT']); c.request('GET', '/ready'); raise SystemExit(c.getresponse().status != 200)"
CMD ["weald", "serve"]
