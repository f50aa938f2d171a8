# Lets Helm 4 run `podmend preview` as a post-renderer. See docs/ci.md.
apiVersion: v1
type: postrenderer/v1
name: podmend
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: podmend
      args: [preview, --post-renderer, "-"]
