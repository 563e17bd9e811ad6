# One image runs every process: docker build -f deploy/Dockerfile -t fourtell:0.1.0 .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/fourtell \
    && /opt/fourtell/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
COPY --from=build /opt/fourtell /opt/fourtell
# A new named volume takes its owner from these folders.
RUN install -d -o 10001 -g 10001 /var/lib/fourtell /models
ENV PATH=/opt/fourtell/bin:$PATH FOURTELL_HOME=/var/lib/fourtell FOURTELL_HOST=0.0.0.0
USER 10001:10001
ENTRYPOINT ["fourtell"]
CMD ["serve", "gateway"]
