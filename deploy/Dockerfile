# From the project's root: docker build -f deploy/Dockerfile -t headrace:0.2.0 .
FROM debian:12-slim AS wheel
WORKDIR /source
COPY . .
RUN ./dev wheel

FROM debian:12-slim AS member
# What pipelines may import, besides what they ship or list.
ARG PACKAGES=numpy
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3-venv tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/headrace headrace
RUN --mount=from=wheel,source=/source/build/dist,target=/dist \
    python3 -m venv /opt/headrace \
    && /opt/headrace/bin/pip install --no-cache-dir "$(echo /dist/*.whl)[all]" py-spy $PACKAGES \
    && ln -s /opt/headrace/bin/headrace /usr/local/bin/
USER 10001
WORKDIR /var/lib/headrace
ENV HEADRACE_HOME=/var/lib/headrace/member
VOLUME /var/lib/headrace
# tini reaps the processes that a user's handler leaves behind.
ENTRYPOINT ["tini", "--", "headrace"]
CMD ["start", "--log-json"]

FROM wheel AS package
RUN ./dev package

# With --target cpp, it also has the libraries that your own C++ jobs load.
FROM member AS cpp
USER root
RUN --mount=from=package,source=/source/build,target=/build \
    apt-get update \
    && apt-get install -y --no-install-recommends /build/headrace*.deb \
    && rm -rf /var/lib/apt/lists/*
USER 10001

FROM member
