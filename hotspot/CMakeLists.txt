jdiag_folder(hotspot jdiag_proc jdiag_arch jdiag_core)
