/** The usual names of a part of a project, such as `frontend` or `src-tauri`. */
export const USUAL_PART =
  /(?:^|[-_])(?:front-?end|back-?end|client|server|api|web|webapp|web-?ui|ui|app|dashboard|admin|tauri)$/i;
/** Folders that hold one project in each subfolder. */
export const GROUP = /^(?:apps|services|packages|libs|modules|crates|projects)$/;
/** Folders whose projects are no part of the product. */
export const NO_PART =
  /^[._]|^(?:node_modules|vendor|third[-_]?party|external|deps|dist|build|target|out|venv|env|docs?|documentation|website|site|examples?|samples?|demos?|playground|templates?|fixtures?|testdata|tests?|spec|e2e|integration|bench(?:marks?|es)?|fuzz|tools?|hack|scripts?|archived?|legacy|old)$|[-_](?:examples?|templates?|fixtures|tests)$/i;
