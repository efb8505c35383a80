import { onTestFinished } from 'vitest';

/** Gives this process the sandbox's environment for the rest of the test, so that it can call the client API. */
export function useEnvironmentOf(project, more = {}) {
  const replace = (env) => {
    for (const name of Object.keys(process.env)) delete process.env[name];
    Object.assign(process.env, env);
  };
  const before = { ...process.env };
  replace({ ...project.sandbox.env, NOTES: project.notes, ...more });
  onTestFinished(() => replace(before));
}

export const QUIET = { say() {}, ready() {} };
