<?xml version="1.0" encoding="UTF-8"?>
<!-- An invented extension. Each section's content is added to the same section of cl.xml. -->
<registry>
  <types>
    <type category="define">typedef struct _cl_mixer_acme* <name>cl_mixer_acme</name>;</type>
    <type category="define">typedef <type>cl_uint</type> <name>cl_mixer_info_acme</name>;</type>
  </types>
  <enums name="ErrorCodes.acme">
    <enum name="CL_NO_MIXER_ACME" value="-7700"/>
    <enum name="CL_TOO_MANY_ROWS_ACME" value="-7701"/>
  </enums>
  <enums name="enums.7700" start="0x7700" end="0x770F">
    <enum name="CL_DEVICE_MIXERS_ACME" value="0x7700"/>
    <enum name="CL_MIXER_SHAPE_ACME" value="0x7701"/>
  </enums>
  <commands>
    <command>
      <proto><type>cl_mixer_acme</type> <name>clCreateMixerACME</name></proto>
      <param><type>cl_context</type> <name>context</name></param>
      <param><type>cl_int</type>* <name>errcode_ret</name></param>
    </command>
    <command>
      <proto><type>cl_int</type> <name>clMixACME</name></proto>
      <param><type>cl_mixer_acme</type> <name>mixer</name></param>
      <param><type>cl_uint</type> <name>rows</name></param>
      <param>const <type>cl_uint</type>* <name>weights</name></param>
      <param>const <type>void</type>* <name>colours</name></param>
      <param><type>cl_uint</type>* <name>levels</name></param>
    </command>
    <command>
      <proto><type>cl_int</type> <name>clGetMixerInfoACME</name></proto>
      <param><type>cl_mixer_acme</type> <name>mixer</name></param>
      <param><type>cl_mixer_info_acme</type> <name>param_name</name></param>
      <param><type>size_t</type> <name>param_value_size</name></param>
      <param><type>void</type>* <name>param_value</name></param>
      <param><type>size_t</type>* <name>param_value_size_ret</name></param>
    </command>
  </commands>
  <extensions>
    <extension name="cl_acme_mixer" revision="1.0.0" supported="opencl">
      <require>
        <command name="clCreateMixerACME"/>
        <command name="clMixACME"/>
        <command name="clGetMixerInfoACME"/>
      </require>
    </extension>
  </extensions>
</registry>
