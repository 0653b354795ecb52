jdiag_folder(collectors jdiag_target jdiag_hotspot jdiag_helper jdiag_proc jdiag_formats jdiag_core)

jdiag_embed(jdiag_collectors agent_image $<TARGET_FILE:jdiag_agent>)
add_dependencies(jdiag_collectors jdiag_agent)
jdiag_embed(jdiag_collectors jfr_settings ${PROJECT_SOURCE_DIR}/policies/jfr.jfc)
