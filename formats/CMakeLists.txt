jdiag_require(jansson libjansson-dev)
jdiag_folder(formats jdiag_heap jdiag_core system::jansson)
