import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * A scripted agent of every role. It notes each call as ROLE-STAGE or build-ID, keeps its prompt under that
 * name, and runs the script that `says` has given for the name, or else for the role.
 */
export const CREW = [
  '--agent-command',
  `name=$RALPH_ROLE-\${RALPH_STAGE:-$RALPH_TASK_ID}; id=$RALPH_TASK_ID; n=$RALPH_ATTEMPT
prompt=$(cat); printf '%s\\n' "$prompt" > "$NOTES/prompt-$name"; echo $name >> "$NOTES/calls"; time=$(grep -cx $name "$NOTES/calls")
hold() { echo $$ > "$NOTES/holding"; until [ -e "$NOTES/go" ]; do sleep 0.05; done; }
if [ -e "$NOTES/$name.sh" ]; then . "$NOTES/$name.sh"; else . "$NOTES/$RALPH_ROLE.sh"; fi`,
];

export const prints = (value) => `cat <<'END'\n${JSON.stringify(value)}\nEND\n`;
export const drafted = (id, more) => ({
  id,
  title: `Make ${id}`,
  size: 'S',
  acceptance: ['It is there'],
  check: `test -f ${id}.txt`,
  ...more,
});
export const draft = (...tasks) => prints({ prd: '# The PRD\nAll of it.', tasks });
export const verdict = (...findings) =>
  prints({ verdict: findings.some(({ severity }) => severity === 'P1') ? 'reject' : 'approve', findings });

export function says(project, scripts = {}) {
  const usual = {
    build: 'echo $id > "$id.txt"',
    research: 'echo "Notes on the $RALPH_STAGE"',
    plan: draft(drafted('T1'), drafted('T2', { dependsOn: ['T1'] })),
    'plan-replenish': draft(),
    analyze: prints({ gaps: [] }),
    review: verdict(),
    diagnose: 'exit 1',
  };
  for (const [name, script] of Object.entries({ ...usual, ...scripts }))
    writeFileSync(join(project.notes, `${name}.sh`), `${script}\n`);
  return project;
}
