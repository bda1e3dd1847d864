//! Names the shared library, so that programs do not record the path that they were linked from.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux" | "android") => println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libkenning_c.so"),
        Ok("macos" | "ios") => println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libkenning_c.dylib"),
        _ => {}
    }
}
