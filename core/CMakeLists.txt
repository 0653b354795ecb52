jdiag_require(jansson libjansson-dev)
jdiag_folder(core system::jansson m)
