export interface MakeRule {
  prerequisites: string[];
  /** The rule's shell commands, with the Makefile's plain variables filled in. */
  recipe: string;
}

const ASSIGNMENT = /^(export\s+)?(\w+)\s*(?:[:?]|::)?=\s*(.*)$/;
const RULE = /^([^\s:=#][^:=#]*)::?(?![:=])([^;#]*)(?:;(.*))?/;
const MAX_VARIABLE_DEPTH = 5;

/** Reads a Makefile's rules, by target. Conditions, includes and functions are not evaluated. */
export function parseMakefile(text: string): Map<string, MakeRule> {
  const lines = text.replace(/\\\r?\n\s*/g, ' ').split(/\r?\n/);
  const assignments = lines.map((line) => ASSIGNMENT.exec(line)).filter((match) => match !== null);
  const variables = new Map(assignments.map(([, , name, value = '']) => [name, value.replace(/\s*#.*/, '')]));
  variables.set('MAKE', 'make');
  const expand = (line: string, depth = 0): string =>
    line.replace(/\$\$|\$[({](\w+)[)}]/g, (_, name) => {
      if (name === undefined) return '$';
      const value = variables.get(name);
      return value === undefined || depth > MAX_VARIABLE_DEPTH ? `\${${name}}` : expand(value, depth + 1);
    });
  const exported = assignments
    .flatMap(([, isExported, name]) => (isExported ? `${name}=${expand(`$(${name})`)}\n` : []))
    .join('');

  const rules = new Map<string, MakeRule>();
  let current: MakeRule[] = [];
  const addCommand = (line: string): void => {
    for (const rule of current)
      rule.recipe = `${rule.recipe || exported}${expand(line).replace(/^[\s@+-]+/, '')}\n`;
  };
  for (const line of lines) {
    if (line.startsWith('\t')) {
      addCommand(line);
      continue;
    }
    const [, targets, prerequisites = '', command] = RULE.exec(line) ?? [];
    if (targets === undefined) continue;
    current = (expand(targets).match(/\S+/g) ?? []).map((target) => {
      const rule = rules.get(target) ?? { prerequisites: [], recipe: '' };
      rule.prerequisites.push(...(expand(prerequisites).match(/\S+/g) ?? []));
      rules.set(target, rule);
      return rule;
    });
    if (command) addCommand(command);
  }
  return rules;
}
