//! Putting world files in an exported game. Godot takes only resources along, and TOML is none.

use std::fs;
use std::path::Path;

use godot::classes::file_access::ModeFlags;
use godot::classes::{EditorExportPlugin, EditorPlugin, FileAccess, IEditorExportPlugin, IEditorPlugin};
use godot::prelude::*;

#[derive(GodotClass)]
#[class(init, tool, internal, base = EditorPlugin)]
struct KenningEditorPlugin {
    exporter: Option<Gd<KenningExportPlugin>>,
    base: Base<EditorPlugin>,
}

#[godot_api]
impl IEditorPlugin for KenningEditorPlugin {
    fn enter_tree(&mut self) {
        let exporter = self.exporter.insert(KenningExportPlugin::new_gd()).clone();
        self.base_mut().add_export_plugin(&exporter);
    }

    fn exit_tree(&mut self) {
        if let Some(exporter) = self.exporter.take() {
            self.base_mut().remove_export_plugin(&exporter);
        }
    }
}

#[derive(GodotClass)]
#[class(init, tool, internal, base = EditorExportPlugin)]
struct KenningExportPlugin {
    base: Base<EditorExportPlugin>,
}

impl KenningExportPlugin {
    /// Other TOML files may hold secrets, so only those that declare a world go.
    fn add_worlds(&mut self, folder: &Path, prefix: &str) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            if entry.file_type().is_ok_and(|it| it.is_dir()) {
                if !name.starts_with('.') && !path.join(".gdignore").exists() {
                    self.add_worlds(&path, &format!("{prefix}{name}/"));
                }
            } else if name.ends_with(".toml")
                && let Ok(bytes) = fs::read(&path)
                && kenning_world::start(&name, &bytes).is_ok()
            {
                self.base_mut().add_file(&format!("{prefix}{name}"), &PackedByteArray::from(bytes), false);
            }
        }
    }
}

#[godot_api]
impl IEditorExportPlugin for KenningExportPlugin {
    fn get_name(&self) -> GString {
        "Kenning".into()
    }

    fn export_begin(&mut self, _features: PackedStringArray, _is_debug: bool, _path: GString, _flags: u32) {
        let project = FileAccess::open("res://project.godot", ModeFlags::READ);
        if let Some(project) = project.map(|file| file.get_path_absolute().to_string()) {
            self.add_worlds(Path::new(&project).parent().unwrap_or(Path::new(".")), "res://");
        }
    }

    // Godot calls these three only if it is asked to.

    fn customize_resource(&mut self, _resource: Gd<Resource>, _path: GString) -> Option<Gd<Resource>> {
        None
    }

    fn customize_scene(&mut self, _scene: Gd<Node>, _path: GString) -> Option<Gd<Node>> {
        None
    }

    fn get_customization_configuration_hash(&self) -> u64 {
        0
    }
}
