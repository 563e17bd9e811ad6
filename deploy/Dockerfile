# docker build -f deploy/Dockerfile --build-arg IMAGE=card -t fourtell-card:0.2.0 .
# `make images` builds them all. A stage installs the dependency group of its name, from pyproject.toml.
# The default image, `all`, can run every process and command.
ARG IMAGE=all
ARG PYTHON_IMAGE=python:3.11-slim-bookworm

FROM ${PYTHON_IMAGE} AS downloads
# Off x86-64, evmole has no wheel, and is compiled here. No image keeps the compilers.
# hadolint ignore=DL3008
RUN if [ "$(uname -m)" != x86_64 ]; then \
        apt-get update && apt-get install -y --no-install-recommends cargo-web rustc-web gcc libc6-dev \
        && rm -rf /var/lib/apt/lists/*; \
    fi
WORKDIR /build
COPY pyproject.toml constraints.txt deploy/install-group ./
RUN python -m venv tools \
    && tools/bin/pip install --no-cache-dir --constraint constraints.txt 'pip>=25.1' uv \
    && tools/bin/pip wheel --no-cache-dir --constraint constraints.txt --group all --wheel-dir wheels

# Podman 4 mounts a stage without its last steps when those were cached, so the mounted stage has none.
FROM downloads AS wheels

# Fourtell's own code in /opt/fourtell, and each signal's starter model in /starters/SIGNAL.
FROM downloads AS package
COPY . /source
RUN python -m venv --without-pip /opt/fourtell \
    && tools/bin/pip --python /opt/fourtell install --no-cache-dir --no-deps /source \
    && for starter in /opt/fourtell/lib/*/site-packages/fourtell_*/starter; do \
        signal=$(basename "${starter%/starter}") && folder=/starters/${signal#fourtell_}${starter%/starter} \
        && mkdir -p "$folder" && mv "$starter" "$folder" || exit; \
    done

# Each stage adds to the one before it, so that images share their layers.
FROM ${PYTHON_IMAGE} AS common
# A new named volume takes its owner from these folders.
RUN python -m venv --without-pip /opt/fourtell && install -d -o 10001 -g 10001 /var/lib/fourtell /models
# Podman's cache does not look inside a mount, so these make a change of dependencies redo the steps below.
COPY pyproject.toml constraints.txt /opt/fourtell/
RUN --mount=from=wheels,source=/build,target=/build /build/install-group common

FROM common AS gateway
RUN --mount=from=wheels,source=/build,target=/build /build/install-group gateway

FROM common AS stream
RUN --mount=from=wheels,source=/build,target=/build /build/install-group stream

FROM common AS service
RUN --mount=from=wheels,source=/build,target=/build /build/install-group service

FROM service AS store
RUN --mount=from=wheels,source=/build,target=/build /build/install-group store
COPY --from=package /starters/* /

FROM service AS feed
RUN --mount=from=wheels,source=/build,target=/build /build/install-group feed

FROM service AS card
RUN --mount=from=wheels,source=/build,target=/build /build/install-group card
COPY --from=package /starters/card /

FROM service AS ponzi
RUN --mount=from=wheels,source=/build,target=/build /build/install-group ponzi
COPY --from=package /starters/ponzi /

FROM service AS text
RUN --mount=from=wheels,source=/build,target=/build /build/install-group text

FROM text AS sarcasm
RUN --mount=from=wheels,source=/build,target=/build /build/install-group sarcasm
COPY --from=package /starters/sarcasm /

FROM text AS sentiment
RUN --mount=from=wheels,source=/build,target=/build /build/install-group sentiment
COPY --from=package /starters/sentiment /

FROM sentiment AS worker
RUN --mount=from=wheels,source=/build,target=/build /build/install-group worker

FROM worker AS adapt
RUN --mount=from=wheels,source=/build,target=/build /build/install-group adapt

FROM worker AS ingest
RUN --mount=from=wheels,source=/build,target=/build /build/install-group ingest

FROM ingest AS all
RUN --mount=from=wheels,source=/build,target=/build /build/install-group all
COPY --from=package /starters/card /starters/ponzi /starters/sarcasm /

# hadolint ignore=DL3006
FROM ${IMAGE}
COPY --from=package /opt/fourtell /opt/fourtell
ENV PATH=/opt/fourtell/bin:$PATH FOURTELL_HOME=/var/lib/fourtell FOURTELL_HOST=0.0.0.0
USER 10001:10001
ENTRYPOINT ["fourtell"]
CMD ["serve", "gateway"]
