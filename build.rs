fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // src/pg/caught.rs says why.
    println!("cargo::rustc-link-arg-cdylib=-Wl,--wrap=CopyErrorData");
}
