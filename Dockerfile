# Two images: `league`, for every process of ours, and `proxy`, which is Caddy without root.

FROM caddy:2 AS proxy
RUN adduser -D -H -u 10002 proxy && chown -R proxy /data /config
COPY deploy/Caddyfile /etc/caddy/Caddyfile
USER 10002

FROM python:3.11-slim AS build
RUN python -m venv /opt/league
WORKDIR /source
COPY requirements.txt ./
RUN /opt/league/bin/pip install --no-cache-dir -r requirements.txt
COPY . ./
RUN /opt/league/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim AS league
COPY --from=build /opt/league /opt/league
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --create-home league \
 && install -d -o league -g league -m 0700 \
    /data /data/archives /data/cache /data/mirror /data/mirror-socket /data/run /backups /second-copy /packages
ENV PATH=/opt/league/bin:$PATH LEAGUE_HOME=/data XDG_DATA_HOME=/packages PYTHONUNBUFFERED=1
USER 10001
WORKDIR /home/league
EXPOSE 8000
CMD ["league", "run", "--host", "0.0.0.0"]
