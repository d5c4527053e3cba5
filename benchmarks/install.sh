#!/bin/sh
# Usage: install.sh DIR [ours|ragas|deepeval|promptfoo]...
# Installs those named (by default all), each in its own folder of DIR. Needs uv, and npm for
# promptfoo. Run `install.sh DIR ours` again after each change to this checkout.
set -eu
root=${1:?usage: install.sh DIR [ours|ragas|deepeval|promptfoo]...}
shift
[ $# -gt 0 ] || set -- ours ragas deepeval promptfoo
checkout=$(cd "$(dirname "$0")/.." && pwd)

into_venv() {
    venv=$root/$1
    shift
    [ -x "$venv/bin/python" ] || uv venv --quiet --python 3.11 "$venv"
    uv pip install --quiet --compile-bytecode --python "$venv/bin/python" \
        anthropic==2.25.0 pytest==9.2.0 "$@"
}

for name; do
    case $name in
    ours) into_venv ours --reinstall-package pytest-ragquartet "$checkout" pytest-xdist ;;
    # With langchain-community 0.4.2, `import ragas` raises ModuleNotFoundError.
    ragas) into_venv ragas ragas==0.4.3 langchain-community==0.4.1 ;;
    deepeval) into_venv deepeval deepeval==4.3.1 ;;
    # What npm chooses on Node 20; 0.126.0 needs Node 22.22.
    promptfoo)
        npm install --prefix "$root/promptfoo" --ignore-scripts --no-audit --no-fund \
            promptfoo@0.121.20
        ;;
    *)
        echo "install.sh: unknown name: $name" >&2
        exit 2
        ;;
    esac
done
