import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { PRELUDE } from './e2e.ts';

/**
 * Shell functions that print Claude Code's stream. `say` uses 100 tokens, `finish` reports 100 tokens and $1,
 * `refuse STATUS` is an API error, and `limit SECONDS` a usage limit that resets after so long.
 */
const STREAM = `
echo "$*" > "$NOTES/argv"
tokens='"usage":{"input_tokens":90,"output_tokens":10}'
say() { said=$((said + 1)); echo '{"type":"assistant","message":{"id":"'$said'",'$tokens',"content":[{"type":"text","text":"'"$1"'"}]}}'; }
finish() { echo '{"type":"result","is_error":false,"result":"'"$1"'","total_cost_usd":1,'$tokens'}'; exit; }
refuse() { echo '{"type":"result","is_error":true,"result":"API Error '$1'","api_error_status":'$1'}'; exit 1; }
limit() {
  echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":'$(node -p "Math.ceil(Date.now() / 1000) + $1")'}}'
  refuse 429
}
`;

/**
 * A project whose claude is this script, which also has what any scripted agent has. Unless `settings` has a
 * `[review]` section, review is off, so that a test of costs or limits counts only the builders.
 */
export function withFakeClaude(sandbox, files, script, settings = '') {
  const review = settings.includes('[review]') ? '' : '[review]\nenabled = false\n';
  const project = sandbox.project(files);
  // The sandbox lets a reviewer or a diagnosis that Claude Code runs write to the CLI's own state, but not to /tmp.
  project.notes = join(sandbox.env.HOME, '.claude/debug', basename(project.notes));
  mkdirSync(project.notes, { recursive: true });
  const program = join(project.notes, 'claude');
  writeFileSync(program, `#!/bin/sh\n${STREAM}${PRELUDE}${script}\n`, { mode: 0o755 });
  project.write({
    '.ralph.toml': `[defaults]\nprovider = "claude"\nverify = "test ! -e broken"\n${review}[providers.claude]\ncommand = "${program}"\n${settings}`,
  });
  project.commit('Set up');
  return project;
}
