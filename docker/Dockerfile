FROM node:24.11.1-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN npm ci && npm pack --pack-destination /tmp

# Add the tools that your project's checks need, either here or in an image built from this one.
FROM node:24.11.1-bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git git-lfs openssh-client procps \
  && rm -rf /var/lib/apt/lists/*
# The npm packages of the agent CLIs to install. The built-in agent needs no package.
ARG AGENTS=
RUN --mount=from=build,source=/tmp,target=/packed npm install --global /packed/ralph-*.tgz $AGENTS
# Git reads GITHUB_TOKEN from the worker's environment. ralph does not pass that variable to agents or checks.
RUN git config --system credential.https://github.com.helper \
  '!f() { test -n "$GITHUB_TOKEN" && echo username=x-access-token && echo "password=$GITHUB_TOKEN"; }; f'
USER node
WORKDIR /home/node
RUN mkdir .ralph
ENTRYPOINT ["ralph", "worker", "--json"]
