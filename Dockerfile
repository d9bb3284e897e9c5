ARG BASE=python:3.11-slim-bookworm
FROM ${BASE}

# On a network without internet: "--no-index --find-links /wheels", with that folder mounted.
ARG PIP_OPTIONS=""
COPY requirements.txt /src/
RUN python3 -m venv /opt/imsdash \
    && /opt/imsdash/bin/pip install --no-cache-dir ${PIP_OPTIONS} -r /src/requirements.txt
COPY pyproject.toml README.md /src/
COPY assets /src/assets
COPY imsdash /src/imsdash
RUN /opt/imsdash/bin/pip install --no-cache-dir ${PIP_OPTIONS} --no-deps /src \
    && rm -r /src \
    && useradd --uid 1000 --home-dir /data --no-create-home imsdash \
    && install -d -o imsdash -g imsdash -m 700 /data /data/tmp

# All that is ever written goes to /data, so the root file system can be read-only.
ENV PATH=/opt/imsdash/bin:$PATH \
    IMSDASH_HOST=0.0.0.0 \
    IMSDASH_PORT=8050 \
    IMSDASH_DATA_DIR=/data \
    NUMBA_CACHE_DIR=/data/cache/numba \
    MPLCONFIGDIR=/data/cache/matplotlib \
    TMPDIR=/data/tmp
USER 1000
WORKDIR /data
VOLUME /data
EXPOSE 8050
# The port opens only after the first start has compiled, which takes under a minute.
HEALTHCHECK --start-period=180s CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', os.environ['IMSDASH_PORT'], 5); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
CMD ["imsdash", "serve"]
