// How a project words the subjects of its commits.

export interface CommitConvention {
  /** Subjects follow Conventional Commits: `type(scope): description`. */
  conventional: boolean;
  /** The allowed types. Empty if the usual ones are. */
  types: string[];
  /** Set if a scope is required. */
  scope: string | null;
  /** The description starts with a capital letter. */
  capitalized: boolean;
  maxLength: number;
  /** Every commit has a `Signed-off-by` trailer. */
  signOff: boolean;
}

export const CONVENTIONAL_SUBJECT = /^([a-z]+)(?:\(([^()]+)\))?!?: (\S.*)$/;
export const USUAL_TYPES = 'feat fix chore docs test refactor perf build ci style revert'.split(' ');
/** The limit of commitlint's stock rules. */
const MAX_LENGTH = 100;

export interface ConventionSources {
  /** The subjects of the latest commits that ralph did not make. */
  subjects: readonly string[];
  /** The text of the configuration of commitlint or a similar tool. Null if the project has none. */
  configuration: string | null;
  signOff: boolean;
}

const wordsIn = (list: string | undefined): string[] => list?.match(/[\w@/.-]+/g) ?? [];

/** Reads the value of one of commitlint's rules, whether its configuration is JavaScript, JSON or inline YAML. */
function ruleIn(configuration: string, name: string, when = 'always'): string | undefined {
  const level = String.raw`(?:2|RuleConfigSeverity\.Error)`;
  const rule = String.raw`\b${name}["']?\s*:\s*\[\s*${level}\s*,\s*["']?${when}["']?\s*(?:,\s*(\[[^\]]*\]|["']?[\w-]+))?`;
  const match = new RegExp(rule).exec(configuration.replace(/(?<=\s)(?:\/\/|#) .*/g, ''));
  return match ? (match[1] ?? '') : undefined;
}

/** Only a list that is written out counts, not the name of a variable. */
const listIn = (value: string | undefined): string[] => (value?.startsWith('[') ? wordsIn(value) : []);

export function learnConvention({ subjects, configuration, signOff }: ConventionSources): CommitConvention {
  const parsed = subjects.flatMap((subject) => {
    const [, type = '', scope, description = ''] = CONVENTIONAL_SUBJECT.exec(subject) ?? [];
    return USUAL_TYPES.includes(type) ? { scope, description } : [];
  });
  const rule = (name: string, when?: string): string | undefined => ruleIn(configuration ?? '', name, when);
  const usualScope = listIn(rule('scope-enum'))[0] ?? parsed.find(({ scope }) => scope)?.scope ?? 'all';
  const capitals = parsed.filter(({ description }) => /^\p{Lu}/u.test(description));
  return {
    conventional: configuration !== null || parsed.length > subjects.length / 2,
    types: listIn(rule('type-enum')),
    scope: rule('scope-empty', 'never') === undefined ? null : usualScope,
    capitalized:
      /sentence/.test(rule('subject-case') ?? '') ||
      (configuration === null && capitals.length > parsed.length / 2),
    maxLength: Math.min(Number(rule('header-max-length')) || MAX_LENGTH, MAX_LENGTH),
    signOff,
  };
}

/** The usual subjects that name a ticket, if a branch's name has one, as `feature/SHOP-7-cart` does. */
export function ticketTemplates(branch: string): string[] {
  const ticket = /\b[A-Z][A-Z\d]+-\d+/.exec(branch)?.[0];
  if (!ticket) return [];
  const forms = [
    '@: {title}',
    '@ {title}',
    '[@] {title}',
    '{type}(@): {title}',
    '{type}: @ {title}',
    '{type}: {title} (@)',
  ];
  return forms.map((form) => form.replace('@', ticket));
}

/**
 * Updates the convention from the output of a `commit-msg` hook that refused a subject. The patterns are
 * commitlint's messages.
 */
export function learnFromRefusal(convention: CommitConvention, output: string): CommitConvention {
  const types = wordsIn(/type must be one of \[(.*?)\]/.exec(output)?.[1]);
  const [scope] = wordsIn(/scope must be one of \[(.*?)\]/.exec(output)?.[1]);
  const limit = /(?:header|subject) must not be longer than (\d+)|exceeds max length \(\d+>(\d+)\)/.exec(
    output,
  );
  return {
    ...convention,
    conventional: true,
    types: types.length > 0 ? types : convention.types,
    scope: scope ?? convention.scope ?? (/scope may not be empty/.test(output) ? 'all' : null),
    capitalized:
      /subject must be .*sentence-?case/.test(output) ||
      (convention.capitalized && !/subject must (?:not be .*sentence|be lower)-?case/.test(output)),
    maxLength: Math.min(convention.maxLength, Number(limit?.[1] ?? limit?.[2]) || MAX_LENGTH),
  };
}
