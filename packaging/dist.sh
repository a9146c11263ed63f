#!/bin/sh
# Builds the release in dist/. VERSION defaults to what git says, and TARGETS to every OS/ARCH that is released.
set -eu
cd "$(dirname "$0")/.."
command -v dpkg-deb >/dev/null || { echo "The Debian packages need dpkg-deb. Install dpkg." >&2 && exit 1; }
version=${VERSION:-$(git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo "0.0.0+g$(git describe --always --dirty)")}
version=${version#v}
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
export SOURCE_DATE_EPOCH CGO_ENABLED=0
umask 022

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf dist
mkdir -p dist "$work/archive/completions"

build() { go build -trimpath -ldflags "-s -w -X main.release=$version" -o "$1" ./cmd/migrate; }

build "$work/native"
"$work/native" manpages "$work/archive/man"
for shell in bash zsh fish; do
	"$work/native" completion $shell >"$work/archive/completions/migrate.$shell"
done
cp -R README.md CONTRIBUTING.md docs "$work/archive"

package() {
	root=$work/deb-$1 share=$work/deb-$1/usr/share
	install -D "$work/archive/migrate" "$root/usr/bin/migrate"
	install -Dm644 "$work/archive/completions/migrate.bash" "$share/bash-completion/completions/migrate"
	install -Dm644 "$work/archive/completions/migrate.zsh" "$share/zsh/vendor-completions/_migrate"
	install -Dm644 "$work/archive/completions/migrate.fish" "$share/fish/vendor_completions.d/migrate.fish"
	mkdir -p "$share/man" "$share/doc/migrate" "$root/DEBIAN"
	cp -R "$work/archive/man" "$share/man/man1"
	gzip -9n "$share/man/man1"/*
	cp -R README.md CONTRIBUTING.md docs "$share/doc/migrate"
	# To dpkg, a tilde is what marks a version as coming before its release.
	sed "s/@VERSION@/$(echo "$version" | sed 's/-rc/~rc/')/; s/@ARCH@/$1/" packaging/control >"$root/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$root" "dist/migrate_${version}_$1.deb" >/dev/null
}

for target in ${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}; do
	os=${target%/*} arch=${target#*/}
	(export GOOS="$os" GOARCH="$arch" && build "$work/archive/migrate")
	tar --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -C "$work/archive" -cf - migrate README.md CONTRIBUTING.md completions docs man |
		gzip -n >"dist/migrate_${version}_${os}_$arch.tar.gz"
	[ "$os" != linux ] || package "$arch"
done
(cd dist && sha256sum migrate_* >SHA256SUMS)
ls dist
