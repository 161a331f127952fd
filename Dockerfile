# Debian 13 or later with Node and npm, or any glibc Linux that also has git and the docker client.
ARG BASE_IMAGE=node:24-trixie-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /opt/countersign
COPY package.json package-lock.json ./
RUN npm ci --include=dev --ignore-scripts --no-audit --no-fund
COPY . .
# The chmod is for a checkout that only its owner can read.
RUN node scripts/build.mjs \
  && npm prune --omit=dev --ignore-scripts --no-audit --no-fund \
  && mkdir /package \
  && mv LICENSE app.yml dist migrations node_modules package.json schema /package \
  && chmod -R a+rX /package

FROM ${BASE_IMAGE}
RUN if ! { command -v git && command -v docker; }; then \
    apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates docker-cli git \
    && rm -rf /var/lib/apt/lists/*; \
  fi
RUN install -d -o 1000 -g 1000 -m 700 /var/lib/countersign \
  && ln -s /opt/countersign/dist/cli.js /usr/local/bin/countersign
COPY --from=build /package /opt/countersign

ENV NODE_ENV=production HOST=0.0.0.0 PORT=3000 COUNTERSIGN_DATA=/var/lib/countersign
# Registration saves .env in the working directory, so one volume keeps everything.
WORKDIR /var/lib/countersign
# Sandboxes run as the worker's user, and the default sandbox image has a name for this one.
USER 1000:1000
EXPOSE 3000

# A worker listens only once it has tried a sandbox, for which the engine may first pull an image.
HEALTHCHECK --interval=15s --timeout=10s --start-period=15m \
  CMD ["node", "-e", "fetch('http://127.0.0.1:' + process.env.PORT + '/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]

# No shell or npm stands between the engine's signals and the server.
ENTRYPOINT ["countersign"]
CMD ["serve"]
