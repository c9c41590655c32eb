<doxygenlayout version="1.0">
  <navindex>
    <tab type="mainpage" visible="yes" title="Overview"/>
    <tab type="pages" visible="yes" title="Manual" intro="The manual's pages, by topic."/>
    <tab type="modules" visible="yes" title="Reference" intro="The API, by topic. quern.h includes all of it but the libuv bridge, the Win32 layer and the simulator."/>
    <tab type="classlist" visible="yes" title="Structs" intro="Every public struct."/>
    <tab type="globals" visible="yes" title="Index" intro="Every public name."/>
    <tab type="filelist" visible="yes" title="Headers" intro="The public headers."/>
    <tab type="examples" visible="yes" title="Sources" intro="The files that the manual refers to."/>
  </navindex>
  <group>
    <detaileddescription title="About"/>
    <memberdecl>
      <nestedgroups visible="yes" title="Topics"/>
      <files visible="yes" title="Header"/>
      <classes visible="yes" title="Structs"/>
      <defines title=""/>
      <typedefs title=""/>
      <enums title=""/>
      <functions title=""/>
      <variables title=""/>
      <membergroups visible="yes"/>
    </memberdecl>
    <memberdef>
      <defines title=""/>
      <typedefs title=""/>
      <enums title=""/>
      <functions title=""/>
      <variables title=""/>
    </memberdef>
  </group>
</doxygenlayout>
