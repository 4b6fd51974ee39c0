# derivc's own spec, for `derivc check` and the editor. Meson names the same files for the build.
spec:
- derivatives.yaml
- native_functions.yaml
- runtime/ops/*/*.dv
deny-warnings: true
out: build-generated
