const anyOf = (patterns: readonly string[]): RegExp => new RegExp(patterns.join('|'), 'u');

/** Lets each word of a pattern begin with a capital. The `i` flag would hide the capital that marks a name. */
const words = (list: string): string =>
  `(?:${list.replace(/(?<=^|[| ])[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`)})`;

const AGENT = 'ralph|agents?|ai|llm|bot|claude|codex|copilot|cursor|gemini|gpt|ollama|llama|model|assistant';
/** The people whom a program addresses, as opposed to the author's colleagues. */
const END_USER = 'users?|customers?|admins?|members?|players?|visitors?|support';
/** A capitalised word may be a person, a product or part of a feature's name, so the words after it must decide. */
const NAME = String.raw`(?!${words(`${AGENT}|${END_USER}`)}\b)\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)?`;
const MENTION = String.raw`@\p{L}[\p{L}\d-]*`;
const COLLEAGUE = `(?:(?:the|our|my) )?(?:${words('legal|lawyers?|counsel|accountant|boss|stakeholders|designer|marketing|finance|compliance|leadership|product owner|product manager|tech lead|team lead')}|PM|CEO|CTO|HR|(?:\\p{L}+ )?team)|my \\p{L}+|${MENTION}`;
const ANYONE = `(?:${COLLEAGUE}|${NAME})`;
const SIGN_OFF = words('sign[ -]?off|go-ahead');
const APPROVAL = `(?:${SIGN_OFF}|${words('approval')})`;
const END = String.raw`\.?$| ?[(:—–]`;

/** "Ask Maria to sign off", "Email legal about the licence" and "Meet with the design team". */
const CONTACTS = [
  String.raw`^${words('ask|remind')} ${NAME} (?:to|whether|if|what|which)\b`,
  String.raw`^${words('ask|e-?mail|call|phone|ping|contact|message|remind')} ${ANYONE} (?:about|regarding|re|(?:to|and) (?:ask|discuss|agree|approve|sign[ -]?off))\b`,
  `^${words('e-?mail')} ${ANYONE} (?:the|our|my) `,
  String.raw`^${words('ask|e-?mail|call|phone|ping|contact|remind')} (?:${COLLEAGUE})(?:${END}| (?:to|for|whether)\b)`,
  String.raw`^(?:${words('meet with|speak to|speak with|follow up with')} ${ANYONE}|${words('talk to|talk with|check with|confirm with|discuss with')} (?:${COLLEAGUE}|${NAME}(?= about)))(?:${END}| (?:about|to|on|that|whether)\b)`,
];
/** "Get legal approval", "Wait for approval from Maria", "Sign off on the names" and "Maria to approve the copy". */
const APPROVALS = [
  String.raw`^${words('get|obtain')} (?:(?:the|an?|final|written) )*(?:\p{L}+ )?${APPROVAL}(?:${END}| (?:on|of|for|to)\b)`,
  String.raw`^${words('get|obtain|request|seek|needs?|wait for|await')} (?:(?:the|an?|final|written) )*(?:${ANYONE}(?:['’]s?)? ${APPROVAL}(?:${END}| (?:on|of|for|to|from|before)\b)|(?:\p{L}+ )?${APPROVAL} (?:from|by) ${ANYONE}(?:${END}| (?:on|for|to|before)\b))`,
  String.raw`^(?:(?:${COLLEAGUE}|[Ff]inal) )?${SIGN_OFF}(?:${END}| (?:on|from|by|for)\b)`,
  String.raw`^(?:${COLLEAGUE}) approval(?:\.?$| (?:of|on|for)\b)`,
  String.raw`^(?:${words('get|have')} )?${ANYONE} (?:to|must|will|needs to) (?:approve|sign[ -]?off)\b`,
  `^${words('get|have')} .{1,80} (?:approved|signed off) by ${ANYONE}(?:${END})`,
];
/** "I will do this myself" and "Renew the domain myself", but not the story "I can assign it to myself". */
const BY_THE_AUTHOR = [
  String.raw`(?:^|[(\[]|[.:;,—–-] )I(?: will|['’]ll| am going to|['’]m going to) (?:(?:do|handle|take care of) (?:this|it|that)\b|.*(?<! (?:to|for|of|as|see)) myself\b)`,
  String.raw`^(?!.*\bI\b)[^"“]*(?<!\b(?:to|for|of|as|with|about|from|on)) myself(?:${END}|\))`,
  String.raw`[(\[]${words('myself|me')}[)\]]|^${words('myself|me')}: `,
];

/** V8 takes 40 ms to compile these patterns. So each group is tried only on a text that has one of its keywords. */
const FOR_A_PERSON = [
  {
    keywords:
      /^(?:ask|remind|e-?mail|call|phone|ping|contact|message|meet|speak|follow|talk|check|confirm|discuss) /i,
    pattern: anyOf(CONTACTS),
  },
  { keywords: /approv|sign(?:ed)?[ -]?off|go-ahead/i, pattern: anyOf(APPROVALS) },
  { keywords: /\b(?:I|me|myself)\b/i, pattern: anyOf(BY_THE_AUTHOR) },
];

/** Whether a task is to get someone's approval or to contact someone, or is one that its author will do. */
export function involvesPerson(text: string): boolean {
  const task = text.replace(/^@[\p{L}\d-]+[:,] +(?=sign[ -]?off|approve)/iu, '@someone to ');
  return FOR_A_PERSON.some(({ keywords, pattern }) => keywords.test(task) && pattern.test(task));
}

const OWNER_FIELD =
  /^[ \t*_-]*(?:owner|assignee|assigned to|who|executor)[*_]*:[ *_]*(.*?)[*_ ]*(?: \(.*\))?$/gim;

/** The values of the lines such as "Owner: Maria" in a task's description. */
export function ownersIn(description: string): string[] {
  return [...description.matchAll(OWNER_FIELD)].map(([, owner = '']) => owner);
}

const ONE_NAME = /^(?:@?\p{L}[\p{L}\d.-]+|\p{Lu}\p{Ll}+ \p{Lu}[\p{L}.]*)(?:$|,| [&/+] | and )/u;
const NOBODY = new RegExp(
  String.raw`\b(?:${AGENT}|tb[dac]|none|null|nobody|unassigned|any\w*|all|team|dev\w*|eng|engineer\w*|\w*end|\w*stack|qa|string)\b`,
  'i',
);
/** Decorators, CSS rules and documentation tags look like mentions. */
const CODE_WORD =
  /^@(?:media|import|use|apply|layer|supports|container|keyframes|font-face|param|returns?|throws|deprecated|override|property|dataclass|types?|ts-\w+|latest|next|mentions?|user(?:name)?|here|channel|everyone|todo|\w+method)$/i;
const ASSIGNEE = anyOf([
  `^(${MENTION})(?:[:,] | [—–-] | (?:to|will|please) )`,
  String.raw`(?:[(\[]|\bcc:? |\b(?:assigned to|owner:) |[.,:—–-] )(@\p{Lu}?[\p{Ll}\d-]+)(?:[)\]]|\.?$)`,
  String.raw`(?<!\b(?:with|to|as|of|for|and|or|use|add|remove|support)) (@\p{Ll}[\p{Ll}\d-]*)$`,
  // "Ask Maria for the key" has the same form as "Ask Redis for the key".
  String.raw`^(?:${words('ask')} (${NAME})(?: for |\.?$)|${words('call|phone|e-?mail')} (?!\p{L}+(?:s|ion|ing|ment|ice|ory|er|ate|ow|st|ue|g|t|up)\b)(\p{Lu}\p{Ll}+)\.?$)`,
]);

/** A name that may be that of the person who must do a task, or only that of its assignee. */
export function personNamedBy(title: string, description: string): string | undefined {
  const named = ASSIGNEE.exec(title)?.slice(1).find(Boolean) ?? '';
  return [...ownersIn(description), ...(CODE_WORD.test(named) ? [] : [named])].find(
    (name) => ONE_NAME.test(name) && !NOBODY.test(name),
  );
}
