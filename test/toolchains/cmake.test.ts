import { expect, test } from 'vitest';
import { isMissing, openProject } from './support.ts';

const calc = (sum: string) => ({ 'calc.c': `int add(int a, int b) { return ${sum}; }\n` });

test.skipIf(isMissing('command -v cmake && command -v cc'))(
  'CMake reports each test, and its build never lands',
  async () => {
    const project = await openProject({
      ...calc('a + b'),
      'calc_test.c': '#include <assert.h>\nint add(int, int);\nint main(void) { assert(add(1, 2) == 3); }\n',
      'CMakeLists.txt': `cmake_minimum_required(VERSION 3.20)
project(calc C)
option(CALC_BUILD_TESTS "Build the tests" OFF)
if(CALC_BUILD_TESTS)
  enable_testing()
  add_executable(calc_test calc.c calc_test.c)
  add_test(NAME adds COMMAND calc_test)
endif()
`,
    });
    expect(await project.test()).toMatchObject({ exitCode: 0, tests: ['passed: adds'] });
    expect(await project.test(calc('a - b'))).toMatchObject({ exitCode: 8, tests: ['failed: adds'] });
    expect(await project.build('cmake --build build')).toMatchObject({ exitCode: 0, changed: [] });
  },
);
