// Recognises secrets by their format. The rules are ralph's own, because masking needs the exact position of each
// secret, synchronously, also in JSON and coloured output. Every pattern starts with fixed text and has bounded
// repetition, so a scan takes linear time.
import { isPlaceholder, isStockValue, looksRandom } from './values.ts';

export interface FormatMatch {
  name: string;
  start: number;
  end: number;
  /** False for a format that honest code also contains, such as a test's JWT. Such text is masked but may land. */
  isCertain: boolean;
}

interface Format {
  name: string;
  /** If the pattern has a group, only the group is the secret. */
  pattern: RegExp;
  isCertain?: false;
  accepts?: (secret: string) => boolean;
}

const isPassword = (text: string): boolean =>
  !isStockValue(text) && !/^[$%{#]|^\d+[?#,;]|password/i.test(text);

/** Logins for local and example hosts appear in nearly every README. */
const REAL_HOST = String.raw`(?!127\.0\.0\.1|0\.0\.0\.0|(?:[\w-]{1,63}\.){0,8}(?:example\.\w+|test|invalid|local|localhost|internal)(?![\w.-]))[\w-]{1,63}\.\w`;

const FORMATS: Format[] = [
  { name: 'GITHUB_TOKEN', pattern: /gh[pousr]_\w{36,255}|github_pat_\w{82}/ },
  {
    name: 'GITLAB_TOKEN',
    pattern: /gl(?:pat|dt|rt|ptt)-[\w-]{20,300}(?:\.[\da-z]{2}\.[\da-z]{9})?/,
    accepts: looksRandom,
  },
  { name: 'ANTHROPIC_API_KEY', pattern: /sk-ant-[a-z]{3,5}\d\d-[\w-]{80,200}/ },
  {
    name: 'OPENAI_TOKEN',
    pattern: /sk-(?:proj|svcacct|admin)-[\w-]{40,250}|sk-[A-Za-z\d]{20}T3BlbkFJ[A-Za-z\d]{20}/,
  },
  { name: 'OPENROUTER_API_KEY', pattern: /sk-or-v1-[\da-f]{64}/ },
  { name: 'GROQ_API_KEY', pattern: /gsk_[A-Za-z\d]{52}/ },
  { name: 'XAI_API_KEY', pattern: /xai-[A-Za-z\d]{80}/ },
  { name: 'HUGGING_FACE_TOKEN', pattern: /hf_[A-Za-z]{34}(?!\w)/ },
  { name: 'AWS_ACCESS_KEY_ID', pattern: /(?:AKIA|ASIA)[A-Z\d]{16}(?![A-Za-z\d])/ },
  {
    name: 'AWS_SECRET_ACCESS_KEY',
    pattern: /secret_?access_?key[\\"'\s]{0,9}(?::|=>?)[\\"'\s]{0,9}([A-Za-z\d/+]{40})(?![\w/+])/i,
  },
  {
    name: 'AZURE_KEY',
    pattern: /(?:Account|SharedAccess)Key=(?!Eby8vdM02xNO|C2y6yDjf5)([A-Za-z\d+/]{43,86}={1,2})/,
  },
  { name: 'GOOGLE_OAUTH_SECRET', pattern: /GOCSPX-[\w-]{28}|ya29\.[\w.-]{50,2000}/ },
  { name: 'STRIPE_KEY', pattern: /[sr]k_live_[A-Za-z\d]{20,250}/ },
  { name: 'SLACK_TOKEN', pattern: /x(?:ox[abeoprs]|app)-\d[A-Za-z\d-]{20,250}/ },
  { name: 'SLACK_WEBHOOK', pattern: /hooks\.slack\.com\/services\/(T\w{1,40}\/B\w{1,40}\/\w{1,40})/ },
  { name: 'DISCORD_WEBHOOK', pattern: /discord(?:app)?\.com\/api\/webhooks\/\d{1,30}\/([\w-]{60,100})/ },
  { name: 'NPM_TOKEN', pattern: /npm_[A-Za-z\d]{36}(?!\w)/ },
  { name: 'NPM_TOKEN', pattern: /_authToken=([\w+/=.-]{16,2000})/, accepts: (token) => /\d/.test(token) },
  { name: 'PYPI_TOKEN', pattern: /pypi-AgE[\w-]{50,1000}/ },
  { name: 'DOCKER_TOKEN', pattern: /dckr_pat_[\w-]{27,64}/ },
  { name: 'SENDGRID_KEY', pattern: /SG\.[\w-]{22}\.[\w-]{43}/ },
  { name: 'SHOPIFY_KEY', pattern: /shp(?:pa|ca|at|ss)_[A-Za-z\d]{32,64}/ },
  { name: 'LINEAR_API_TOKEN', pattern: /lin_api_\w{32,128}/ },
  { name: 'DIGITALOCEAN_TOKEN', pattern: /do[opr]_v1_[\da-f]{64}/ },
  { name: 'VAULT_TOKEN', pattern: /hvs\.[\w-]{90,300}/ },
  { name: 'ONE_PASSWORD_TOKEN', pattern: /ops_ey[\w+/=-]{100,2000}/ },
  { name: 'AGE_KEY', pattern: /AGE-SECRET-KEY-1[A-Z\d]{58}/ },
  {
    name: 'URL_PASSWORD',
    pattern: new RegExp(String.raw`://[\w.%+-]{0,100}:([\w!#$%&()*+,.:;=?^{|}~-]{4,256})@${REAL_HOST}`),
    accepts: isPassword,
  },
  { name: 'GITHUB_TOKEN', pattern: /:\/\/(\w{20,255}):x-oauth-basic@/ },
  {
    name: 'API_KEY',
    pattern: /sk-[A-Za-z\d]{32,200}|(?:[sr]k_test|whsec)_[A-Za-z\d]{24,250}/,
    isCertain: false,
    accepts: looksRandom,
  },
  { name: 'GOOGLE_API_KEY', pattern: /AIza[\w-]{35}/, isCertain: false },
  { name: 'JWT', pattern: /eyJ[\w-]{10,500}\.eyJ[\w-]{10,4000}\.[\w-]{20,1400}/, isCertain: false },
  { name: 'BEARER_TOKEN', pattern: /Bearer ([\w+/=.~-]{20,4000})/, isCertain: false, accepts: looksRandom },
];

export const FORMAT_NAMES = ['PRIVATE_KEY', ...FORMATS.map(({ name }) => name)];

const SEARCHES = FORMATS.map((format) => ({
  ...format,
  pattern: new RegExp(format.pattern, `dg${format.pattern.flags}`),
}));

/** Matches the end of an escape sequence, after which a new word starts: `\n`, `\u0020`, `%3D` or a colour. */
const ESCAPE_END = /(?:\\[nrtbf]|\\u[\da-f]{4}|%[\dA-F]{2}|\[[\d;]*[mK])$/;
const isInsideWord = (text: string, at: number): boolean =>
  /[A-Za-z]/.test(text[at - 1] ?? '') && !ESCAPE_END.test(text.slice(Math.max(0, at - 24), at));

/** Documentation shows tokens as `ghp_xxxx…`, `sk-proj-your-key-here` or `AKIA…EXAMPLE`. */
const isExample = (secret: string): boolean =>
  /(.)\1{11}|EXAMPLE(?:KEY)?$/.test(secret) || isPlaceholder(secret);

const KEY_HEADER = /-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
/** Between two lines of a key there can be escapes, quotes, line numbers, a diff's signs and PEM headers. */
const KEY_LINE =
  /(?:\\[nrt]|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80}(?=[\n\\])|\d{1,6}(?=[\t:→]|\\{1,4}t)|[^A-Za-z\d/]){1,60}?(?<!\\)([A-Za-z\d+/]{16,20000}={0,2}|(?!\d+(?:[\t:→]|\\+t))[A-Za-z\d+/]{2,15}={0,2}(?=(?:\\{1,4}[nr]|[^A-Za-z/\\]){1,30}?END ))/dy;

/** Finds each line of a private key separately, so that masking keeps a text's line numbers. */
function findPrivateKeys(text: string): FormatMatch[] {
  const found: FormatMatch[] = [];
  for (const header of text.matchAll(KEY_HEADER)) {
    const lines: [number, number][] = [];
    KEY_LINE.lastIndex = header.index + header[0].length;
    for (let line = KEY_LINE.exec(text); line?.indices?.[1]; line = KEY_LINE.exec(text))
      lines.push(line.indices[1]);
    const body = lines.map((range) => text.slice(...range)).join('');
    if (body.length >= 60 && looksRandom(body))
      for (const [start, end] of lines) found.push({ name: 'PRIVATE_KEY', start, end, isCertain: true });
  }
  return found;
}

/** Finds the text that has the format of a token, a key or a login. Matches may overlap. */
export function findFormats(text: string): FormatMatch[] {
  const found = findPrivateKeys(text);
  for (const { name, pattern, isCertain = true, accepts } of SEARCHES)
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const [start, end] = match.indices?.[1] ?? [match.index, pattern.lastIndex];
      const secret = text.slice(start, end);
      if (
        (start > match.index || !isInsideWord(text, start)) &&
        !isExample(secret) &&
        (accepts?.(secret) ?? true)
      )
        found.push({ name, start, end, isCertain });
    }
  return found;
}
