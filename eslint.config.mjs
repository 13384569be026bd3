// typescript-eslint needs TypeScript 6's API, so package.json has that under the name `typescript`.
// The compiler, tsc, is TypeScript 7.

import javascript from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  javascript.configs.recommended,
  {
    files: ["broker/web/dashboard/**", "tests/dashboard/**"],
    languageOptions: { globals: globals.browser },
  },
  { ignores: ["broker/web/dashboard/**"], languageOptions: { globals: globals.node } },
  { files: ["**/*.mts"], extends: [typescript.configs.recommended] },
  {
    files: ["clients/node/src/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: {
      parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname },
    },
  },
);
