# Any image with Python 3.11 to 3.13 as `python3`, and its venv module.
ARG BASE=python:3.13-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/learnd
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY app app
# Optional parts, separated by commas: postgres, dask.
ARG EXTRAS=
RUN /opt/learnd/bin/pip install --no-cache-dir --disable-pip-version-check --constraint constraints.txt ".${EXTRAS:+[$EXTRAS]}"

FROM ${BASE}
RUN useradd --uid 10001 --create-home learnd && install --directory --owner learnd --mode 700 /data
COPY --from=build /opt/learnd /opt/learnd
# On an address other than loopback, learnd asks for a key: LEARND_API_KEY, or one that it makes and prints.
ENV PATH=/opt/learnd/bin:$PATH PYTHONUNBUFFERED=1 \
    LEARND_HOST=0.0.0.0 LEARND_PORT=8000 LEARND_DATA_DIR=/data NUMBA_CACHE_DIR=/data/compiled
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python3", "-c", "import http.client as h, os, sys; c = h.HTTPConnection('127.0.0.1', int(p) if (p := os.environ['LEARND_PORT']).isdigit() else 8000); c.request('GET', '/health'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["learnd"]
CMD ["serve"]
