jdiag_folder(hotspot jdiag_proc jdiag_core)
