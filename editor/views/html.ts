// The HTML of the Run view and the New Tasks form.
import { titleOf } from '../commands/catalog.ts';
import type { RunSummary } from './run-summary.ts';

const STYLE = `
body { padding: 4px 12px 8px 20px; }
h2 { margin: 0 0 4px; font-size: 1.1em; }
h2::first-letter { text-transform: uppercase; }
dl { display: grid; grid-template-columns: auto 1fr; gap: 2px 12px; margin: 0; }
dt { color: var(--vscode-descriptionForeground); }
dd, p { margin: 0; overflow-wrap: anywhere; }
p { margin-top: 6px; white-space: pre-line; }
.buttons { display: flex; flex-wrap: wrap; gap: 4px; margin: 6px 0; }
button {
  flex: auto; padding: 4px 8px; font: inherit; cursor: pointer; border-radius: 2px;
  border: 1px solid var(--vscode-button-border, var(--vscode-widget-border, transparent));
  color: var(--vscode-button-secondaryForeground); background: var(--vscode-button-secondaryBackground);
}
button:first-child { color: var(--vscode-button-foreground); background: var(--vscode-button-background); }
button[value=stopNow] {
  color: var(--vscode-statusBarItem-errorForeground); background: var(--vscode-statusBarItem-errorBackground);
}
button:hover { filter: brightness(1.1); }
button:disabled { opacity: 0.5; cursor: default; }
textarea {
  display: block; box-sizing: border-box; width: 100%; padding: 4px; font: inherit; resize: vertical;
  border: 1px solid var(--vscode-input-border, transparent);
  color: var(--vscode-input-foreground); background: var(--vscode-input-background);
}
textarea::placeholder { color: var(--vscode-input-placeholderForeground); }`;

const page = (nonce: string, body: string, script: string): string => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="content-security-policy" content="default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'">
<style nonce="${nonce}">${STYLE}</style>
<body>${body}<script nonce="${nonce}">const editor = acquireVsCodeApi();${script}</script>`;

const escaped = (text: string): string =>
  String(text).replace(/[&<>"']/g, (one) => `&#${one.charCodeAt(0)};`);

/** The page receives `runSections`. It replaces only those that changed, so that a button keeps the focus. */
export const runPage = (nonce: string): string =>
  page(
    nonce,
    '<h2 id="state" role="status"></h2><div id="buttons" class="buttons"></div><dl id="facts"></dl><div id="advice"></div>',
    `const shown = {};
    addEventListener('message', ({ data }) => {
      for (const [id, html] of Object.entries(data))
        if (shown[id] !== html) document.getElementById(id).innerHTML = shown[id] = html;
    });
    addEventListener('click', ({ target }) => target.matches('button') && editor.postMessage(target.value));
    editor.postMessage('ready');`,
  );

export function runSections({ state, facts, advice, buttons }: RunSummary): Record<keyof RunSummary, string> {
  return {
    state: escaped(state),
    buttons: buttons.map((name) => `<button value="${name}">${escaped(titleOf(name))}</button>`).join(''),
    facts: facts.map(([label, value]) => `<dt>${escaped(label)}</dt><dd>${escaped(value)}</dd>`).join(''),
    advice: advice && `<p>${escaped(advice)}</p>`,
  };
}

/** The page posts `{command, text}`, and is answered with whether the tasks were added. */
export const newTasksPage = (nonce: string): string =>
  page(
    nonce,
    `<form>
      <textarea rows="2" required aria-label="What to build" placeholder="One task, or a feature for an agent to seed as several tasks"></textarea>
      <div class="buttons">
        <button value="addTask" title="Add this text to the plan as one task">Add as a Task</button>
        <button value="seedTasks" title="Have an agent split this feature into tasks with checks">Seed Tasks</button>
      </div>
      <p role="status"></p>
    </form>`,
    `const [form, field, status] = ['form', 'textarea', 'p'].map((name) => document.querySelector(name));
    const show = (text) => {
      status.textContent = text;
      for (const control of form.elements) control.disabled = text !== '';
    };
    form.addEventListener('submit', (event) => {
      event.preventDefault();
      editor.postMessage({ command: event.submitter.value, text: field.value });
      show(event.submitter.value === 'addTask' ? 'Adding…' : 'An agent is writing the tasks…');
    });
    addEventListener('message', ({ data }) => {
      if (data.added) field.value = '';
      show('');
    });`,
  );
