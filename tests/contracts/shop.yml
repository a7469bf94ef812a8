contract_meta:
  id: shop
llm_policy:
  enforce: true
  llm_may_modify_non_negotiables: false

rules:
  non_negotiable:
    - id: SEC-1
      title: Tokens stay in cookies
      scope:
        - "src/**/*.{ts,tsx}"
        - "!src/**/*.test.*"
      behavior:
        forbidden_patterns:
          - pattern: /localStorage\.setItem\(\s*['"]token/i
            message: Scripts can read local storage
        forbidden_domains: [staging.shop.test]
    - id: API-1
      title: Routes are guarded
      scope: ["src/routes/*.ts"]
      behavior:
        required_patterns:
          - pattern: /requireUser/
            message: Every route needs a user
  soft:
    - id: UX-1
      title: Prices
      suggestion: Show the currency

anti_patterns:
  libraries:
    forbidden:
      - name: moment
        reason: It is too large
        correct: Intl.DateTimeFormat
      - name: Material-UI
        reason: We style by hand
        wrong: "import { Card } from '@mui/material'"
      - name: requests
        reason: It blocks
  patterns:
    forbidden:
      - pattern: "alert("
        reason: Use a toast

completion_verification:
  required_files:
    - path: src/cart/total.ts
      must_contain: export function total

parallel_coordination:
  consolidation_files:
    - path: "src/*/index.ts"
      reason: The last task adds all exports
      agent_instruction: Leave a TODO in your own file
