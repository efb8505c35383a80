<?php
// PHP runs this file before each script of a check. It makes PHPUnit, Pest and ParaTest write a JUnit XML file,
// also when a Composer script or `artisan test` starts them.
(static function () {
    $arguments = isset($_SERVER['argv']) ? $_SERVER['argv'] : [''];
    if (!preg_match('/^(?:(?:simple-)?phpunit|pest|paratest)(?:\.phar)?$/', basename($arguments[0]))) {
        return;
    }
    // The programs that tests start run without this file.
    $name = 'PHP_INI_SCAN_DIR';
    $folders = str_replace(PATH_SEPARATOR . __DIR__, '', (string) getenv($name));
    if (function_exists('putenv')) {
        putenv($folders === '' ? $name : "$name=$folders");
    }
    unset($_SERVER[$name], $_ENV[$name]);
    if (preg_grep('/^--log-junit/', $arguments)) {
        return;
    }
    $reports = dirname(__DIR__) . '/junit';
    @mkdir($reports);
    array_splice($arguments, 1, 0, ['--log-junit=' . $reports . '/' . uniqid('', true) . '.xml']);
    $_SERVER['argv'] = $GLOBALS['argv'] = $arguments;
    $_SERVER['argc'] = $GLOBALS['argc'] = count($arguments);
})();
