// Checks requests and answers against GitHub's own OpenAPI description and GraphQL schema.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isDeepStrictEqual } from 'node:util';
import { installGitHubDescription } from './install.js';

await installGitHubDescription();

const require = createRequire(import.meta.url);
// The entry point of the OpenAPI package would load every edition of the description, which is 400 MB.
const fileOf = (name, path) => new URL(`node_modules/${name}/${path}`, import.meta.url);

/** OpenAPI allows `nullable` beside any keyword, and JSON Schema does not. */
function toJsonSchema(_, value) {
  if (typeof value?.nullable !== 'boolean') return value;
  const { nullable, discriminator: _unused, ...schema } = value;
  return nullable ? { anyOf: [{ type: 'null' }, schema] } : schema;
}

class RestDescription {
  validators = new Map();

  constructor() {
    const Ajv = require('ajv');
    const text = readFileSync(fileOf('@octokit/openapi', 'generated/api.github.com.json'), 'utf8');
    this.description = JSON.parse(text, toJsonSchema);
    const formats = { uri: (url) => URL.canParse(url), 'date-time': /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/ };
    this.ajv = new Ajv({ strict: false, logger: false, validateSchema: false, inlineRefs: false, formats });
    this.ajv.addSchema({ components: { schemas: this.description.components.schemas } }, 'github');
    this.paths = Object.keys(this.description.paths)
      .map((path) => {
        const source = path.replace(/(?<=git\/ref\/)\{ref\}/, '.+').replace(/\{[^}]+\}/g, '[^/]+');
        return { path, pattern: new RegExp(`^${source}$`), parameters: path.split('{').length };
      })
      .sort((a, b) => a.parameters - b.parameters);
  }

  resolve(value) {
    return (
      value?.$ref
        ?.split('/')
        .slice(1)
        .reduce((part, key) => part[key], this.description) ?? value
    );
  }

  problems(what, schema, value) {
    if (!this.validators.has(schema))
      this.validators.set(
        schema,
        this.ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"github#/'))),
      );
    const validate = this.validators.get(schema);
    return validate(value) ? [] : [`${what}: ${this.ajv.errorsText(validate.errors).slice(0, 500)}`];
  }

  requestProblems(operation, { url, body }) {
    const parameters = (operation.parameters ?? []).map((one) => this.resolve(one));
    const query = [...url.searchParams].flatMap(([name, text]) => {
      const { schema } = parameters.find((one) => one.in === 'query' && one.name === name) ?? {};
      if (!schema) return `there is no parameter ${name}`;
      return this.problems(
        name,
        schema,
        ['integer', 'boolean'].includes(schema.type) ? JSON.parse(text) : text,
      );
    });
    const schema = operation.requestBody?.content['application/json'].schema;
    if (body === undefined)
      return [...query, ...(operation.requestBody?.required ? ['a body is required'] : [])];
    if (!schema) return [...query, 'no body is allowed'];
    const { properties } = schema.anyOf?.at(-1) ?? schema;
    const unknown = Object.keys(body).filter((name) => !(name in properties));
    return [
      ...query,
      ...unknown.map((name) => `there is no field ${name}`),
      ...this.problems('the request', schema, body),
    ];
  }

  answerProblems(operation, { status, body, injected }) {
    if (injected || status === 304) return [];
    // The description leaves out many of the errors that an operation can give.
    const described =
      operation.responses[status] ?? (status >= 400 && this.description.components.responses.not_found);
    if (!described) return [`there is no status ${status}`];
    const schema = this.resolve(described).content?.['application/json'].schema;
    return schema ? this.problems('the answer', schema, JSON.parse(JSON.stringify(body))) : [];
  }

  check(request, answer) {
    const method = request.method.toLowerCase();
    const { path } =
      this.paths.find(
        ({ path, pattern }) => pattern.test(request.url.pathname) && this.description.paths[path][method],
      ) ?? {};
    if (!path) return ['there is no such operation'];
    const operation = this.description.paths[path][method];
    return [...this.requestProblems(operation, request), ...this.answerProblems(operation, answer)];
  }
}

let rest;
let graphqlSchema;

function graphqlProblems({ body: { query, variables } }, { status, body }) {
  const { buildClientSchema, graphqlSync } = require('graphql');
  graphqlSchema ??= buildClientSchema(
    JSON.parse(readFileSync(fileOf('@octokit/graphql-schema', 'schema.json'), 'utf8')),
  );
  // With the answer as its data, the query gives the answer back only if the answer fits the schema and the query.
  const { errors, data } = graphqlSync({
    schema: graphqlSchema,
    source: query,
    variableValues: variables,
    rootValue: body.data,
  });
  if (errors) return errors.map(({ message }) => message);
  return status !== 200 || isDeepStrictEqual(JSON.parse(JSON.stringify(data)), body.data)
    ? []
    : ['the answer does not have the fields of the query'];
}

/** How an exchange differs from what GitHub describes. */
export function problemsWith(request, answer) {
  const { pathname } = request.url;
  if (pathname.startsWith('/downloads/')) return [];
  rest ??= new RestDescription();
  const problems = answer.error
    ? [answer.error.stack]
    : pathname === '/graphql'
      ? graphqlProblems(request, answer)
      : rest.check(request, answer);
  return problems.map((problem) => `${request.method} ${pathname}: ${problem}`);
}
