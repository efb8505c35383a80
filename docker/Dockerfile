FROM node:24.11.1-bookworm-slim AS build
WORKDIR /source
COPY . .
RUN npm ci && npm pack --pack-destination /tmp

# Add what the project's checks need, here or in an image built from this one.
FROM node:24.11.1-bookworm-slim
RUN apt-get update \
  && apt-get install --yes --no-install-recommends bubblewrap ca-certificates git openssh-client procps \
  && rm -rf /var/lib/apt/lists/*
# The npm packages of agent CLIs. The built-in agent needs none.
ARG AGENTS=
RUN --mount=from=build,source=/tmp,target=/packed npm install --global /packed/ralph-*.tgz $AGENTS
# The token stays in the worker's environment, which agents and checks are not given.
RUN git config --system credential.https://github.com.helper \
  '!f() { test -n "$GITHUB_TOKEN" && echo username=x-access-token && echo "password=$GITHUB_TOKEN"; }; f'
USER node
WORKDIR /home/node
RUN mkdir .ralph
ENTRYPOINT ["ralph", "worker", "--json"]
