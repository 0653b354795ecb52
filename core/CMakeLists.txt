jdiag_require(jansson libjansson-dev)
jdiag_require(unistring libunistring-dev)
jdiag_folder(core system::jansson system::unistring m)
