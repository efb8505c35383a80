// Reads pip's requirements files, and the files that they include.
import { posix } from 'node:path';
import type { RepositoryFolder } from '../../folder.ts';

export interface RequirementsList {
  /** Every file that was read, relative to the project's folder. */
  files: string[];
  requirements: string[];
  /** The repository's own packages, which lines such as `-e .[test]` name. */
  packages: { path: string; extras: string[] }[];
  /** The options that say where packages come from. */
  indexOptions: string[];
}

const INCLUDE = /^(?:(-r|--requirement)|-c|--constraint)[\s=]*(\S+)/;
const INDEX_OPTION = /^(?:-[if]|--(?:index-url|extra-index-url|find-links|no-index|trusted-host|pre))\b/;
const LOCAL_PACKAGE = /^["']?(?:file:)?([^\s[#"']+)(?:#egg=[\w.-]+)?(?:\[([^\]]*)\])?["']?$/;

export async function readRequirements(
  folder: RepositoryFolder,
  paths: readonly string[],
): Promise<RequirementsList> {
  const list: RequirementsList = { files: [], requirements: [], packages: [], indexOptions: [] };
  const visit = async (file: string, installs: boolean): Promise<void> => {
    if (list.files.includes(file)) return;
    list.files.push(file);
    // This cannot count as installed, so pip runs, and reads the URL or reports the missing file.
    if (!folder.has(file)) list.requirements.push(`-r${file}`);
    // Windows PowerShell writes `pip freeze > requirements.txt` in UTF-16, which pip can read.
    const source = (await folder.read(file)).replace(/[\0\uFFFD]/g, '').replace(/\\\r?\n/g, ' ');
    for (const written of source.split('\n')) {
      const line = written.replace(/(?:^|\s)#.*|\s--hash[= ]\S+/g, '').trim();
      const include = INCLUDE.exec(line);
      if (include) await visit(posix.join(posix.dirname(file), include[2] ?? ''), installs && !!include[1]);
      else if (INDEX_OPTION.test(line)) list.indexOptions.push(...line.split(/\s+/));
      else if (installs) add(line.replace(/^(?:-e|--editable)[\s=]*/, ''));
    }
  };
  const add = (line: string): void => {
    const [, path = '', extras = ''] = LOCAL_PACKAGE.exec(line) ?? [];
    const isPath = /^\.|\//.test(path) && !path.startsWith('/');
    if (isPath && ['pyproject.toml', 'setup.py'].some((name) => folder.has(posix.join(path, name))))
      list.packages.push({ path, extras: extras.match(/[\w.-]+/g) ?? [] });
    else if (line && !line.startsWith('-')) list.requirements.push(line);
  };
  for (const path of paths) await visit(path, true);
  return list;
}
