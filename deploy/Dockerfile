# Build from the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.11-slim

# `mcp --http` asks git about a mounted checkout. A team server never runs it.
RUN apt-get update && apt-get install --yes --no-install-recommends git && rm -r /var/lib/apt/lists
RUN useradd --create-home --uid 10001 mii && install -d -o mii /data
COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[postgres]" && rm -r /src

USER 10001
WORKDIR /data
# The model is part of the image, so that a server needs no way out to the internet.
RUN mii-memory --db /tmp/first.db reindex && rm /tmp/first.db*

VOLUME /data
EXPOSE 4117 4118
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:4117/healthz')"]
ENTRYPOINT ["mii-memory"]
CMD ["serve", "--host", "0.0.0.0"]
