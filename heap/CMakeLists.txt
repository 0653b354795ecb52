jdiag_folder(heap jdiag_core)
